import { storedCalls } from './history.ts';
import { lastHour } from './plots.ts';
import type { ActivityAction } from './request.ts';
import { resumeRun, runDetails, runLists, runSource } from './runs.ts';
import { nextTicks, pauseSchedule, replaceSchedule, resumeSchedule, runSchedule, scheduleList } from './schedules.ts';
import { callDetails, timeline } from './timeline.ts';

/** By their paths under /console/. */
export const ACTIVITY_ACTIONS: Record<string, ActivityAction> = {
  runs: runLists,
  run: runDetails,
  'run-source': runSource,
  'run-calls': timeline,
  'run-call': callDetails,
  'resume-run': resumeRun,
  schedules: scheduleList,
  'next-ticks': nextTicks,
  'replace-schedule': replaceSchedule,
  'pause-schedule': pauseSchedule,
  'resume-schedule': resumeSchedule,
  'run-schedule': runSchedule,
  calls: storedCalls,
  plots: lastHour,
};
