/* What Tcl's configure script would find for wasm32 and wasi-libc. Every file is compiled with it. */
#define _GNU_SOURCE 1
#define _WASI_EMULATED_SIGNAL 1
#define NDEBUG 1

#define BUILD_tcl 1
#define STATIC_BUILD 1
#define TCL_CFG_OPTIMIZED 1
#define TCL_CFGVAL_ENCODING "utf-8"
#define TCL_SHLIB_EXT ""
#define TCL_WIDE_CLICKS 1
#define TCL_WIDE_INT_TYPE long long
/* With 3 or 4, an emoji would be two characters. */
#define TCL_UTF_MAX 6

#define TCL_TOMMATH 1
#define MP_FIXED_CUTOFFS 1
#define MP_PREC 4

#define HAVE_BLKCNT_T 1
#define HAVE_CAST_TO_UNION 1
#define HAVE_INTPTR_T 1
#define HAVE_INTTYPES_H 1
#define HAVE_LOCALTIME_R 1
#define HAVE_MKTIME 1
#define HAVE_SIGNED_CHAR 1
#define HAVE_STDINT_H 1
#define HAVE_STRUCT_STAT_ST_BLKSIZE 1
#define HAVE_STRUCT_STAT_ST_BLOCKS 1
#define HAVE_SYS_TIME_H 1
#define HAVE_UINTPTR_T 1
#define HAVE_UNISTD_H 1
#define HAVE_ZLIB 1
#define NO_SYS_WAIT_H 1
#define NO_UNAME 1
#define NO_UNION_WAIT 1
#define STDC_HEADERS 1
#define TIME_WITH_SYS_TIME 1

#define LIBRARY_FOLDER "/tcl"
#define CFG_INSTALL_BINDIR ""
#define CFG_INSTALL_DOCDIR ""
#define CFG_INSTALL_INCDIR ""
#define CFG_INSTALL_LIBDIR ""
#define CFG_INSTALL_SCRDIR LIBRARY_FOLDER
#define CFG_RUNTIME_BINDIR ""
#define CFG_RUNTIME_DOCDIR ""
#define CFG_RUNTIME_INCDIR ""
#define CFG_RUNTIME_LIBDIR ""
#define CFG_RUNTIME_SCRDIR LIBRARY_FOLDER

/* Tcl calls these and wasi-libc does not declare them; libc.c defines them. */
void tzset(void);
unsigned geteuid(void);
