/*
 * The entry points that ../interpreter.ts calls.
 *
 * Text crosses as real UTF-8, which differs from Tcl's own for NUL. The host writes it into a block
 * from allocate(), and the function that receives the block frees it.
 */
#include "host.h"

static Tcl_Interp *interp;
static Tcl_Encoding utf8;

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
    Tcl_DString text;
    Tcl_ExternalToUtfDString(utf8, block, length, &text);
    ckfree(block);
    return TclDStringToObj(&text);
}

static void send_text(void (*receive)(const char *, int), Tcl_Obj *value) {
    int length;
    const char *bytes = Tcl_GetStringFromObj(value, &length);
    Tcl_DString text;
    Tcl_UtfToExternalDString(utf8, bytes, length, &text);
    receive(Tcl_DStringValue(&text), Tcl_DStringLength(&text));
    Tcl_DStringFree(&text);
}

EXPORT(allocate) char *allocate(int length) { return ckalloc(length + 1); }

/* ::pinion::host SERVICE ?WORD ...? asks the host. An error's code is the service's name. */
static int host_command(ClientData data, Tcl_Interp *caller, int count, Tcl_Obj *const words[]) {
    for (int index = 1; index < count; index++) send_text(host_word, words[index]);
    int outcome = host_ask();
    int length = outcome < 0 ? -1 - outcome : outcome;
    char *block = allocate(length);
    host_answer(block);
    Tcl_SetObjResult(caller, take_text(block, length));
    if (outcome >= 0) return TCL_OK;
    if (count > 1) Tcl_SetErrorCode(caller, TclGetString(words[1]), NULL);
    return TCL_ERROR;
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
    Tcl_CreateObjCommand(interp, "::pinion::host", host_command, NULL, NULL);
}

/* Without this, rand() would seed itself from the clock, and calls close in time would draw close numbers. */
EXPORT(seed) void seed(int value) {
    ((Interp *)interp)->randSeed = value;
    ((Interp *)interp)->flags |= RAND_SEED_INITIALIZED;
}

/* Replaces a global variable of any kind, or with no value only unsets it. */
EXPORT(bind) void bind_variable(char *name, int name_length, char *value, int value_length) {
    name[name_length] = 0;
    Tcl_UnsetVar2(interp, name, NULL, TCL_GLOBAL_ONLY);
    if (value != NULL) Tcl_SetVar2Ex(interp, name, NULL, take_text(value, value_length), TCL_GLOBAL_ONLY);
    ckfree(name);
}

/* Gives the script's value and returns 0, or gives the error's message and trace and returns its line. */
EXPORT(evaluate) int evaluate(char *block, int length) {
    Tcl_Obj *script = take_text(block, length);
    Tcl_IncrRefCount(script);
    Tcl_SetErrorLine(interp, 1);
    int code = Tcl_EvalObjEx(interp, script, TCL_EVAL_GLOBAL);
    Tcl_DecrRefCount(script);

    flush_output();
    send_text(host_give, Tcl_GetObjResult(interp));
    if (code == TCL_OK) return 0;

    Tcl_Obj *trace = ((Interp *)interp)->errorInfo;
    send_text(host_give, trace != NULL ? trace : Tcl_GetObjResult(interp));
    int line = Tcl_GetErrorLine(interp);
    return line > 0 ? line : 1;
}
