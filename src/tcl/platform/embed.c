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

static void give_text(Tcl_Obj *value) {
    int length;
    const char *bytes = Tcl_GetStringFromObj(value, &length);
    Tcl_DString text;
    Tcl_UtfToExternalDString(utf8, bytes, length, &text);
    host_give(Tcl_DStringValue(&text), Tcl_DStringLength(&text));
    Tcl_DStringFree(&text);
}

EXPORT(allocate) char *allocate(int length) { return ckalloc(length + 1); }

/* Runs once, in the build; every later start is from an image of the memory that this leaves. */
EXPORT(boot) void boot(void) {
    Tcl_SetPanicProc(on_panic);
    Tcl_SetExitProc(on_exit_command);
    Tcl_FindExecutable(NULL);
    utf8 = Tcl_GetEncoding(NULL, "utf-8");
    interp = Tcl_CreateInterp();
    if (Tcl_Init(interp) != TCL_OK) host_panic(Tcl_GetStringResult(interp));
    Tcl_GetChannel(interp, "stdout", NULL);
}

/* Without this, rand() would seed itself from the clock, and calls close in time would draw close numbers. */
EXPORT(seed) void seed(int value) {
    ((Interp *)interp)->randSeed = value;
    ((Interp *)interp)->flags |= RAND_SEED_INITIALIZED;
}

/* Gives the script's value and returns 0, or gives the error's message and trace and returns its line. */
EXPORT(evaluate) int evaluate(char *block, int length) {
    Tcl_Obj *script = take_text(block, length);
    Tcl_IncrRefCount(script);
    Tcl_SetErrorLine(interp, 1);
    int code = Tcl_EvalObjEx(interp, script, TCL_EVAL_GLOBAL);
    Tcl_DecrRefCount(script);

    flush_output();
    give_text(Tcl_GetObjResult(interp));
    if (code == TCL_OK) return 0;

    Tcl_Obj *trace = ((Interp *)interp)->errorInfo;
    give_text(trace != NULL ? trace : Tcl_GetObjResult(interp));
    int line = Tcl_GetErrorLine(interp);
    return line > 0 ? line : 1;
}
