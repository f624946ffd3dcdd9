export const SCHEDULES = 'schedules';
