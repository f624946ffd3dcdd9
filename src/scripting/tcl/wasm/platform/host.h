/*
 * All that the sandbox can ask of the outside world; ../machine.ts answers.
 *
 * The host borrows a pointer for the length of a call and never keeps one. Any call may unwind the
 * whole stack instead of returning: the host then restores memory from an image, so nothing here
 * needs to clean up.
 */
#pragma once
#include "tclInt.h"

#define HOST(name) __attribute__((import_module("host"), import_name(#name)))
#define EXPORT(name) __attribute__((export_name(#name)))

enum { HOST_MISSING = -1, HOST_FOLDER = -2 };

/* Set when vwait has nothing to do until the next timer. */
extern Tcl_WideInt milliseconds_to_timer;

HOST(microseconds) double host_microseconds(void);
HOST(sleep) void host_sleep(double milliseconds);
/* Asks for the script, which is about to be parked, to be resumed after this long. */
HOST(wakeAfter) void host_wake_after(double milliseconds);
HOST(print) void host_print(int descriptor, const char *bytes, int length);
/* Hands over a script's result, in UTF-8. */
HOST(give) void host_give(const char *bytes, int length);
/* A request to the host: its words one by one, then the question, then the answer's bytes. */
HOST(word) void host_word(const char *bytes, int length);
/* Returns the answer's length, or -1 minus the length of an error: its code, a newline and its message. */
HOST(ask) int host_ask(void);
HOST(answer) void host_answer(char *destination);

/* A library file's size, HOST_MISSING or HOST_FOLDER. */
HOST(fileSize) int host_file_size(const char *path);
HOST(readFile) void host_read_file(const char *path, char *destination);
/* Writes the name of a folder's entry, NUL-terminated; returns 0 past the last one. */
HOST(folderEntry) int host_folder_entry(const char *path, int index, char *name, int capacity);

/* Makes memory reach up to this address. */
HOST(reserve) void host_reserve(double end);
/* Returns the next ration of fuel. */
HOST(refuel) int host_refuel(void);
HOST(exit) _Noreturn void host_exit(int status);
HOST(panic) _Noreturn void host_panic(const char *message);
