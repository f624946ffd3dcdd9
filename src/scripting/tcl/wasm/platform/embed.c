/*
 * The entry points that ../machine.ts calls.
 *
 * Text crosses as real UTF-8, which differs from Tcl's own for NUL. The host writes it into a block
 * from allocate(), and the function that receives the block frees it.
 */
#include "host.h"

static Tcl_Interp *interp;
static Tcl_Encoding utf8;
static Tcl_Obj *running_script;

enum { WAITS = -1 };

static TCL_NORETURN1 void on_panic(const char *format, ...) {
    char message[256];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    host_panic(message);
}

/* A script may have switched buffering on. */
static void flush_output(void) {
    Tcl_Channel channels[] = {Tcl_GetStdChannel(TCL_STDOUT), Tcl_GetStdChannel(TCL_STDERR)};
    for (int index = 0; index < 2; index++) {
        if (channels[index] != NULL && Tcl_OutputBuffered(channels[index]) > 0) Tcl_Flush(channels[index]);
    }
}

static TCL_NORETURN1 void on_exit_command(ClientData status) {
    flush_output();
    host_exit(PTR2INT(status));
}

static Tcl_Obj *take_text(char *block, int length) {
    /* Nearly all text needs no converting, and then the block becomes the value's own. */
    if (length > 0 && memchr(block, 0, length) == NULL) {
        Tcl_Obj *value = Tcl_NewObj();
        block[length] = 0;
        value->bytes = block;
        value->length = length;
        return value;
    }
    Tcl_DString text;
    Tcl_ExternalToUtfDString(utf8, block, length, &text);
    ckfree(block);
    return TclDStringToObj(&text);
}

static void send_text(void (*receive)(const char *, int), Tcl_Obj *value) {
    int length;
    const char *bytes = Tcl_GetStringFromObj(value, &length);
    /* Tcl's form of NUL starts with the first of these bytes, and a surrogate with the second. */
    if (memchr(bytes, 0xC0, length) == NULL && memchr(bytes, 0xED, length) == NULL) return receive(bytes, length);
    Tcl_DString text;
    Tcl_UtfToExternalDString(utf8, bytes, length, &text);
    receive(Tcl_DStringValue(&text), Tcl_DStringLength(&text));
    Tcl_DStringFree(&text);
}

EXPORT(allocate) char *allocate(int length) { return ckalloc(length + 1); }

/* Makes the host's answer the command's result. An error has its code on a line before its message. */
static int take_answer(Tcl_Interp *caller, int outcome) {
    int length = outcome < 0 ? -1 - outcome : outcome;
    char *block = allocate(length);
    host_answer(block);
    if (outcome < 0) {
        int code_length = (char *)memchr(block, '\n', length) - block;
        Tcl_SetObjErrorCode(caller, Tcl_NewStringObj(block, code_length));
        length -= code_length + 1;
        memmove(block, block + code_length + 1, length);
    }
    Tcl_SetObjResult(caller, take_text(block, length));
    return outcome < 0 ? TCL_ERROR : TCL_OK;
}

/*
 * Tcl keeps what remains to be done as a list of callbacks in the heap. A command that waits adds one of
 * these two. run_callbacks() stops at them, so the script can be parked. If one is really called, a nested
 * loop is running and the C stack is in use, so it has to block.
 */
static int await_answer(ClientData data[], Tcl_Interp *caller, int code) {
    return take_answer(caller, host_ask());
}

static int await_time(ClientData data[], Tcl_Interp *caller, int code) {
    return Tcl_AfterObjCmd(NULL, caller, 2, (Tcl_Obj **)data);
}

/* ::pinion::host SERVICE ?WORD ...? asks the host. JSON and DATA are answered on the spot. */
static int host_command(ClientData data, Tcl_Interp *caller, int count, Tcl_Obj *const words[]) {
    if (count < 2) {
        Tcl_WrongNumArgs(caller, 1, words, "service ?word ...?");
        return TCL_ERROR;
    }
    const char *service = TclGetString(words[1]);
    int waits = strcmp(service, "JSON") != 0 && strcmp(service, "DATA") != 0;
    if (waits) flush_output();
    for (int index = 1; index < count; index++) send_text(host_word, words[index]);
    if (!waits) return take_answer(caller, host_ask());
    TclNRAddCallback(caller, await_answer, NULL, NULL, NULL, NULL);
    return TCL_OK;
}

static int blocking_host_command(ClientData data, Tcl_Interp *caller, int count, Tcl_Obj *const words[]) {
    return Tcl_NRCallObjProc(caller, host_command, data, count, words);
}

/* `after MS` waits. Every other form is Tcl's own. */
static int after_command(ClientData data, Tcl_Interp *caller, int count, Tcl_Obj *const words[]) {
    Tcl_WideInt milliseconds;
    int waits = count == 2 && Tcl_GetWideIntFromObj(NULL, words[1], &milliseconds) == TCL_OK && milliseconds > 0;
    if (!waits) return Tcl_AfterObjCmd(data, caller, count, words);
    flush_output();
    TclNRAddCallback(caller, await_time, words[0], words[1], NULL, NULL);
    return TCL_OK;
}

/* The linker puts the second in place of Tcl's own vwait, in every interpreter. */
Tcl_ObjCmdProc __real_Tcl_VwaitObjCmd, __wrap_Tcl_VwaitObjCmd;
static Tcl_ObjCmdProc vwait_command;

static int vwait_again(ClientData data[], Tcl_Interp *caller, int code) {
    Tcl_Obj *milliseconds = data[2];
    Tcl_DecrRefCount(milliseconds);
    if (code == TCL_OK) return vwait_command(NULL, caller, 2, (Tcl_Obj **)data);
    /* The words of Tcl's own vwait, for `interp limit`. */
    if (Tcl_LimitExceeded(caller)) Tcl_SetObjResult(caller, Tcl_NewStringObj("limit exceeded", -1));
    return code;
}

/* Tcl's vwait gives up as soon as no event is due. This one then waits as `after` does, and calls Tcl's again. */
static int vwait_command(ClientData data, Tcl_Interp *caller, int count, Tcl_Obj *const words[]) {
    int code = __real_Tcl_VwaitObjCmd(data, caller, count, words);
    if (milliseconds_to_timer == 0) return code;
    Tcl_Obj *milliseconds = Tcl_NewWideIntObj(milliseconds_to_timer);
    Tcl_IncrRefCount(milliseconds);
    milliseconds_to_timer = 0;
    Tcl_ResetResult(caller);
    flush_output();
    TclNRAddCallback(caller, vwait_again, words[0], words[1], milliseconds, NULL);
    TclNRAddCallback(caller, await_time, words[0], milliseconds, NULL, NULL);
    return TCL_OK;
}

int __wrap_Tcl_VwaitObjCmd(ClientData data, Tcl_Interp *caller, int count, Tcl_Obj *const words[]) {
    return Tcl_NRCallObjProc(caller, vwait_command, data, count, words);
}

/* Runs once, in the build; every later start is from an image of the memory that this leaves. */
EXPORT(boot) void boot(void) {
    Tcl_SetPanicProc(on_panic);
    Tcl_SetExitProc(on_exit_command);
    Tcl_FindExecutable(NULL);
    utf8 = Tcl_GetEncoding(NULL, "utf-8");
    interp = Tcl_CreateInterp();
    if (Tcl_Init(interp) != TCL_OK) host_panic(Tcl_GetStringResult(interp));
    Tcl_GetChannel(interp, "stdout", NULL);
    Tcl_NRCreateCommand(interp, "::pinion::host", blocking_host_command, host_command, NULL, NULL);
    ((Command *)Tcl_FindCommand(interp, "after", NULL, TCL_GLOBAL_ONLY))->nreProc = after_command;
    ((Command *)Tcl_FindCommand(interp, "vwait", NULL, TCL_GLOBAL_ONLY))->nreProc = vwait_command;
}

/* Without this, rand() would seed itself from the clock, and calls close in time would draw close numbers. */
EXPORT(seed) void seed(int value) {
    ((Interp *)interp)->randSeed = value;
    ((Interp *)interp)->flags |= RAND_SEED_INITIALIZED;
}

EXPORT(randomStateAt) long *random_state_at(void) { return &((Interp *)interp)->randSeed; }

/* Replaces a global variable of any kind, or with no value only unsets it. */
EXPORT(bind) void bind_variable(char *name, int name_length, char *value, int value_length) {
    name[name_length] = 0;
    Tcl_UnsetVar2(interp, name, NULL, TCL_GLOBAL_ONLY);
    if (value != NULL) Tcl_SetVar2Ex(interp, name, NULL, take_text(value, value_length), TCL_GLOBAL_ONLY);
    ckfree(name);
}

/* Gives the script's value and returns 0, or gives the error's message and trace and returns its line. */
static int finish(int code) {
    Tcl_DecrRefCount(running_script);
    flush_output();
    send_text(host_give, Tcl_GetObjResult(interp));
    if (code == TCL_OK) return 0;

    Tcl_Obj *trace = ((Interp *)interp)->errorInfo;
    send_text(host_give, trace != NULL ? trace : Tcl_GetObjResult(interp));
    int line = Tcl_GetErrorLine(interp);
    return line > 0 ? line : 1;
}

/*
 * Runs the script to its end, or returns WAITS and leaves the callback that it waits at on top. The host calls
 * it with the code from begin() or resume(): a coroutine can yield only at the depth of C stack it started at.
 */
EXPORT(run) int run_callbacks(int code) {
    for (NRE_callback *next; (next = TOP_CB(interp)) != NULL;) {
        if (next->procPtr == await_answer) return WAITS;
        if (next->procPtr == await_time) {
            Tcl_WideInt milliseconds;
            Tcl_GetWideIntFromObj(NULL, next->data[1], &milliseconds);
            host_wake_after(milliseconds);
            return WAITS;
        }
        TOP_CB(interp) = next->nextPtr;
        code = next->procPtr(next->data, interp, code);
        TCLNR_FREE(interp, next);
    }
    return finish(code);
}

EXPORT(begin) int begin(char *block, int length) {
    running_script = take_text(block, length);
    Tcl_IncrRefCount(running_script);
    Tcl_SetErrorLine(interp, 1);
    return TclNREvalObjEx(interp, running_script, TCL_EVAL_GLOBAL, NULL, 0);
}

/* Goes on after a wait. The outcome is what host_ask() would have returned. */
EXPORT(resume) int resume(int outcome) {
    NRE_callback *waiting = TOP_CB(interp);
    TOP_CB(interp) = waiting->nextPtr;
    int code = waiting->procPtr == await_answer ? take_answer(interp, outcome) : TCL_OK;
    TCLNR_FREE(interp, waiting);
    return code;
}
