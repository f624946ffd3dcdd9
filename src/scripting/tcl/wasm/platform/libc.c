/* The parts of libc that would otherwise reach for WASI. */
#include "host.h"

enum { WASI_BAD_DESCRIPTOR = 8 };

extern char __heap_end;

/*
 * wasi-libc's sbrk follows the size of memory, which a restore cannot shrink, so every page ever
 * grown would leak. This break lives in memory, and goes back with the image.
 */
static char *program_break = &__heap_end;

void *sbrk(intptr_t increment) {
    char *previous = program_break;
    if (increment != 0) {
        host_reserve((double)(uintptr_t)previous + (uintptr_t)increment);
        program_break += increment;
    }
    return previous;
}

/* The build's metering pass finds this export, and calls it whenever the fuel runs out. */
EXPORT(refuel) int refuel(void) { return host_refuel(); }

static char *empty_environment[] = {NULL};
char **environ = empty_environment;

int TclpFindVariable(const char *name, int *length) {
    int name_length = strlen(name);
    int index = 0;
    for (; environ[index] != NULL; index++) {
        if (strncmp(environ[index], name, name_length) == 0 && environ[index][name_length] == '=') {
            *length = name_length;
            return index;
        }
    }
    *length = index;
    return -1;
}

char *getenv(const char *name) {
    int length;
    int index = TclpFindVariable(name, &length);
    return index < 0 ? NULL : environ[index] + length + 1;
}

void tzset(void) {}
unsigned geteuid(void) { return 1; }
_Noreturn void exit(int status) { host_exit(status); }

/* stdio comes along with sprintf, but no stream is ever written. */
int __imported_wasi_snapshot_preview1_fd_close(int fd) { return WASI_BAD_DESCRIPTOR; }
int __imported_wasi_snapshot_preview1_fd_fdstat_get(int fd, int status) { return WASI_BAD_DESCRIPTOR; }
int __imported_wasi_snapshot_preview1_fd_seek(int fd, long long by, int from, int at) { return WASI_BAD_DESCRIPTOR; }
int __imported_wasi_snapshot_preview1_fd_write(int fd, int parts, int count, int done) { return WASI_BAD_DESCRIPTOR; }
