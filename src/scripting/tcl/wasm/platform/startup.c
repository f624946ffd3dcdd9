/* What Tcl asks of a platform while it starts. */
#include "host.h"
#include "tommath.h"

void TclpInitPlatform(void) { tclPlatform = TCL_PLATFORM_UNIX; }
void TclpSetInitialEncodings(void) { Tcl_SetSystemEncoding(NULL, "utf-8"); }
void TclpFindExecutable(const char *name) { TclSetObjNameOfExecutable(Tcl_NewObj(), NULL); }

void TclpInitLibraryPath(char **path, int *length, Tcl_Encoding *encoding) {
    *path = strcpy(ckalloc(sizeof LIBRARY_FOLDER), LIBRARY_FOLDER);
    *length = strlen(LIBRARY_FOLDER);
    *encoding = NULL;
}

void TclpSetVariables(Tcl_Interp *interp) {
    static const char *const facts[][2] = {
        {"platform", "unix"}, {"os", "WebAssembly"}, {"osVersion", "1"}, {"machine", "wasm32"},
        {"user", ""},         {"pathSeparator", ":"},
        /* The size of int(), which the build's patches widen. */
        {"wordSize", "8"},
    };
    for (size_t index = 0; index < sizeof facts / sizeof *facts; index++) {
        Tcl_SetVar2(interp, "tcl_platform", facts[index][0], facts[index][1], TCL_GLOBAL_ONLY);
    }
    Tcl_SetVar2(interp, "tcl_pkgPath", NULL, "", TCL_GLOBAL_ONLY);
}

/* These two live in tclMain.c and tclStubInit.c, which the build leaves out. */

int TclFullFinalizationRequested(void) { return 0; }

mp_err TclBN_mp_init_set_int(mp_int *number, unsigned long value) {
    TclBNInitBignumFromWideUInt(number, value);
    return MP_OKAY;
}
