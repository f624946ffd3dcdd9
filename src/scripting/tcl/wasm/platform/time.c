/* The clock, and an event loop whose only outside event is time passing. */
#include "host.h"

Tcl_WideInt TclpGetMicroseconds(void) { return (Tcl_WideInt)host_microseconds(); }
Tcl_WideInt TclpGetWideClicks(void) { return TclpGetMicroseconds(); }
double TclpWideClickInMicrosec(void) { return 1; }
double TclpWideClicksToNanoseconds(Tcl_WideInt clicks) { return clicks * 1e3; }
unsigned long TclpGetClicks(void) { return (unsigned long)TclpGetMicroseconds(); }
unsigned long TclpGetSeconds(void) { return TclpGetMicroseconds() / 1000000; }

void Tcl_GetTime(Tcl_Time *time) {
    Tcl_WideInt now = TclpGetMicroseconds();
    time->sec = now / 1000000;
    time->usec = now % 1000000;
}

void Tcl_Sleep(int milliseconds) { host_sleep(milliseconds); }

Tcl_WideInt milliseconds_to_timer;

/* Never blocks: -1 ends Tcl's vwait, and the one in embed.c does the waiting. With no timer, nothing can ever happen. */
int Tcl_WaitForEvent(const Tcl_Time *limit) {
    if (limit == NULL) return -1;
    milliseconds_to_timer = (Tcl_WideInt)limit->sec * 1000 + (limit->usec + 999) / 1000;
    return milliseconds_to_timer > 0 ? -1 : 0;
}

/* Whether `after` has ever scheduled a script, in any interpreter. Tcl tells the notifier when it does. */
static int has_scheduled;

void Tcl_SetTimer(const Tcl_Time *time) { has_scheduled = 1; }
EXPORT(hasScheduled) int get_has_scheduled(void) { return has_scheduled; }

ClientData Tcl_InitNotifier(void) { return NULL; }
void Tcl_FinalizeNotifier(ClientData notifier) {}
void Tcl_AlertNotifier(ClientData notifier) {}
void Tcl_ServiceModeHook(int mode) {}
