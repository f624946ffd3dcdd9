/* Tcl's Unix header includes this one, which wasi-libc lacks. Nothing in it is used. */
