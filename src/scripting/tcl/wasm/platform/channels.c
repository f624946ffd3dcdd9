/* stdout and stderr go to the host; stdin is empty; a library file is read from a copy in memory. */
#include "host.h"

typedef struct {
    Tcl_Channel channel;
    Tcl_TimerToken ready_timer;
    int watched_events;
    int descriptor;
    int length;
    int position;
    char bytes[];
} Stream;

static int read_stream(ClientData data, char *destination, int wanted, int *error) {
    Stream *stream = data;
    int left = stream->length - stream->position;
    if (left <= 0) return 0;
    int count = wanted < left ? wanted : left;
    memcpy(destination, stream->bytes + stream->position, count);
    stream->position += count;
    return count;
}

static int write_stream(ClientData data, const char *bytes, int count, int *error) {
    host_print(((Stream *)data)->descriptor, bytes, count);
    return count;
}

static int seek_stream(ClientData data, long offset, int origin, int *error) {
    Stream *stream = data;
    Tcl_WideInt target = offset;
    if (origin == SEEK_CUR) target += stream->position;
    if (origin == SEEK_END) target += stream->length;
    if (target < 0 || target > INT_MAX) {
        *error = EINVAL;
        return -1;
    }
    return stream->position = target;
}

/* These streams never block, so a watched one is ready on every turn of the event loop. */
static void announce_ready(ClientData data) {
    Stream *stream = data;
    stream->ready_timer = Tcl_CreateTimerHandler(0, announce_ready, stream);
    Tcl_NotifyChannel(stream->channel, stream->watched_events);
}

static void watch_stream(ClientData data, int events) {
    Stream *stream = data;
    stream->watched_events = events;
    Tcl_DeleteTimerHandler(stream->ready_timer);
    stream->ready_timer = events ? Tcl_CreateTimerHandler(0, announce_ready, stream) : NULL;
}

static int close_stream(ClientData data, Tcl_Interp *interp) {
    watch_stream(data, 0);
    ckfree(data);
    return 0;
}

static int no_handle(ClientData data, int direction, ClientData *handle) { return TCL_ERROR; }

#define STREAM_TYPE                                                                                   \
    .typeName = "file", .version = TCL_CHANNEL_VERSION_5, .closeProc = close_stream,                  \
    .inputProc = read_stream, .outputProc = write_stream, .watchProc = watch_stream,                  \
    .getHandleProc = no_handle

static const Tcl_ChannelType standard_type = {STREAM_TYPE};
static const Tcl_ChannelType file_type = {STREAM_TYPE, .seekProc = seek_stream};

static Stream *new_stream(int descriptor, int length) {
    Stream *stream = ckalloc(sizeof(Stream) + length);
    *stream = (Stream){.descriptor = descriptor, .length = length};
    return stream;
}

Tcl_Channel TclpGetDefaultStdChannel(int which) {
    static const char *const names[] = {"stdin", "stdout", "stderr"};
    int descriptor = which == TCL_STDIN ? 0 : which == TCL_STDOUT ? 1 : 2;
    Stream *stream = new_stream(descriptor, 0);
    int direction = which == TCL_STDIN ? TCL_READABLE : TCL_WRITABLE;
    stream->channel = Tcl_CreateChannel(&standard_type, names[descriptor], stream, direction);
    /* Unbuffered, so that a script which is stopped has lost none of its output. */
    Tcl_SetChannelOption(NULL, stream->channel, "-buffering", "none");
    return stream->channel;
}

Tcl_Channel TclpOpenFileChannel(Tcl_Interp *interp, Tcl_Obj *path, int mode, int permissions) {
    static int next_descriptor = 3;
    const char *native = Tcl_FSGetNativePath(path);
    int size = native == NULL ? HOST_MISSING : host_file_size(native);
    int writing = (mode & O_ACCMODE) != O_RDONLY;

    if (writing || size < 0) {
        errno = writing ? EROFS : size == HOST_FOLDER ? EISDIR : ENOENT;
        if (interp != NULL) {
            Tcl_SetObjResult(interp, Tcl_ObjPrintf("couldn't open \"%s\": %s", TclGetString(path),
                                                   Tcl_PosixError(interp)));
        }
        return NULL;
    }

    Stream *stream = new_stream(next_descriptor++, size);
    host_read_file(native, stream->bytes);
    char name[sizeof "file" + TCL_INTEGER_SPACE];
    snprintf(name, sizeof name, "file%d", stream->descriptor);
    return stream->channel = Tcl_CreateChannel(&file_type, name, stream, TCL_READABLE);
}
