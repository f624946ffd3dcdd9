/* What the sandbox does not have: processes, sockets, shared libraries and threads. */
#include "host.h"

static int absent(Tcl_Interp *interp, const char *what) {
    errno = ENOTSUP;
    if (interp != NULL) {
        Tcl_SetObjResult(interp, Tcl_ObjPrintf("%s are not available in the sandbox", what));
        Tcl_SetErrorCode(interp, "PINION", "SANDBOX", what, NULL);
    }
    return TCL_ERROR;
}

Tcl_Channel Tcl_OpenCommandChannel(Tcl_Interp *interp, int count, const char **words, int flags) {
    absent(interp, "processes");
    return NULL;
}

int Tcl_CreatePipe(Tcl_Interp *interp, Tcl_Channel *reader, Tcl_Channel *writer, int flags) {
    return absent(interp, "pipes");
}

int Tcl_PidObjCmd(ClientData data, Tcl_Interp *interp, int count, Tcl_Obj *const words[]) {
    if (count > 2) {
        Tcl_WrongNumArgs(interp, 1, words, "?channelId?");
        return TCL_ERROR;
    }
    if (count == 2) return Tcl_GetChannel(interp, TclGetString(words[1]), NULL) == NULL ? TCL_ERROR : TCL_OK;
    Tcl_SetObjResult(interp, Tcl_NewIntObj(1));
    return TCL_OK;
}

void TclGetAndDetachPids(Tcl_Interp *interp, Tcl_Channel channel) {}
void TclpFinalizePipes(void) {}

int TclpHasSockets(Tcl_Interp *interp) { return absent(interp, "sockets"); }

int TclSockGetPort(Tcl_Interp *interp, const char *service, const char *protocol, int *port) {
    return absent(interp, "sockets");
}

Tcl_Channel Tcl_OpenTcpClient(Tcl_Interp *interp, int port, const char *host, const char *from, int from_port,
                              int async) {
    absent(interp, "sockets");
    return NULL;
}

Tcl_Channel Tcl_OpenTcpServer(Tcl_Interp *interp, int port, const char *host, Tcl_TcpAcceptProc *accept,
                              ClientData data) {
    absent(interp, "sockets");
    return NULL;
}

void TclpFinalizeSockets(void) {}
const char *Tcl_GetHostName(void) { return "sandbox"; }

Tcl_Obj *TclpTempFileNameForLibrary(Tcl_Interp *interp, Tcl_Obj *path) {
    absent(interp, "shared libraries");
    return NULL;
}

/* Only extensions in shared libraries would look into these tables. */
const TclStubs tclStubs = {TCL_STUB_MAGIC};
const struct { int magic; void *hooks; } tclTomMathStubs = {TCL_STUB_MAGIC};

Tcl_ThreadId Tcl_GetCurrentThread(void) { return NULL; }
void TclpInitLock(void) {}
void TclpInitUnlock(void) {}
void TclFinalizeLock(void) {}
