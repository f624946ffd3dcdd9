/* Tcl's Unix header includes this one, which wasi-libc lacks. Only the name below is used. */
struct addrinfo;
