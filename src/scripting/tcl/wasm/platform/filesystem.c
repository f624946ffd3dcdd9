/* A read-only file system that holds Tcl's own library and nothing else. */
#include "host.h"
#include "tclFileSystem.h"

static int size_of(Tcl_Obj *path) {
    const char *native = Tcl_FSGetNativePath(path);
    int size = native == NULL ? HOST_MISSING : host_file_size(native);
    if (size == HOST_MISSING) errno = ENOENT;
    return size;
}

static int refuse(int error) {
    errno = error;
    return -1;
}

int TclpObjStat(Tcl_Obj *path, Tcl_StatBuf *status) {
    int size = size_of(path);
    if (size == HOST_MISSING) return -1;
    *status = size == HOST_FOLDER ? (Tcl_StatBuf){.st_mode = S_IFDIR | 0555}
                                  : (Tcl_StatBuf){.st_mode = S_IFREG | 0444, .st_size = size};
    return 0;
}

int TclpObjLstat(Tcl_Obj *path, Tcl_StatBuf *status) { return TclpObjStat(path, status); }

int TclpObjAccess(Tcl_Obj *path, int mode) {
    int size = size_of(path);
    if (size == HOST_MISSING) return -1;
    if (mode & W_OK) return refuse(EROFS);
    return (mode & X_OK) && size != HOST_FOLDER ? refuse(EACCES) : 0;
}

static void append_if_of_type(Tcl_Obj *matches, Tcl_Obj *path, Tcl_GlobTypeData *types) {
    Tcl_IncrRefCount(path);
    int size = size_of(path);
    int type = size == HOST_FOLDER ? TCL_GLOB_TYPE_DIR : TCL_GLOB_TYPE_FILE;
    if (size != HOST_MISSING && (types == NULL || types->type == 0 || (types->type & type))) {
        Tcl_ListObjAppendElement(NULL, matches, path);
    }
    Tcl_DecrRefCount(path);
}

int TclpMatchInDirectory(Tcl_Interp *interp, Tcl_Obj *matches, Tcl_Obj *folder, const char *pattern,
                         Tcl_GlobTypeData *types) {
    if (types != NULL && types->type == TCL_GLOB_TYPE_MOUNT) return TCL_OK;
    if (pattern == NULL || *pattern == '\0') {
        append_if_of_type(matches, folder, types);
        return TCL_OK;
    }
    const char *native = Tcl_FSGetNativePath(folder);
    char name[256];
    for (int index = 0; native != NULL && host_folder_entry(native, index, name, sizeof name); index++) {
        if (Tcl_StringMatch(name, pattern)) append_if_of_type(matches, TclNewFSPathObj(folder, name, strlen(name)), types);
    }
    return TCL_OK;
}

/* A native path is the normalised path as a C string. There are no links, and the directory is always /. */

ClientData TclNativeDupInternalRep(ClientData native) {
    return native == NULL ? NULL : strcpy(ckalloc(strlen(native) + 1), native);
}

ClientData TclNativeCreateNativeRep(Tcl_Obj *path) {
    Tcl_Obj *normalised = Tcl_FSGetNormalizedPath(NULL, path);
    return normalised == NULL ? NULL : TclNativeDupInternalRep(TclGetString(normalised));
}

Tcl_Obj *TclpNativeToNormalized(ClientData native) { return Tcl_NewStringObj(native, -1); }

int TclpObjNormalizePath(Tcl_Interp *interp, Tcl_Obj *path, int checked_so_far) {
    int length;
    Tcl_GetStringFromObj(path, &length);
    return length;
}

ClientData TclpGetNativeCwd(ClientData known) { return known != NULL ? known : TclNativeDupInternalRep("/"); }

int TclpObjChdir(Tcl_Obj *path) {
    if (size_of(path) == HOST_MISSING) return -1;
    return strcmp(Tcl_FSGetNativePath(path), "/") == 0 ? 0 : refuse(EACCES);
}

const char *TclpGetUserHome(const char *user, Tcl_DString *home) { return NULL; }
Tcl_Obj *TclpFilesystemPathType(Tcl_Obj *path) { return NULL; }

Tcl_Obj *TclpObjListVolumes(void) {
    Tcl_Obj *volumes = Tcl_NewStringObj("/", 1);
    Tcl_IncrRefCount(volumes);
    return volumes;
}

const char *const tclpFileAttrStrings[] = {NULL};
const TclFileAttrProcs tclpFileAttrProcs[] = {{NULL, NULL}};

/* Every change is refused. */

static int read_only(void) {
    errno = EROFS;
    return TCL_ERROR;
}

static int read_only_at(Tcl_Obj *path, Tcl_Obj **culprit) {
    Tcl_IncrRefCount(*culprit = path);
    return read_only();
}

int TclpDeleteFile(const void *path) { return read_only(); }
int TclpObjDeleteFile(Tcl_Obj *path) { return read_only(); }
int TclpObjCreateDirectory(Tcl_Obj *path) { return read_only(); }
int TclpObjCopyFile(Tcl_Obj *from, Tcl_Obj *to) { return read_only(); }
int TclpObjRenameFile(Tcl_Obj *from, Tcl_Obj *to) { return read_only(); }
int TclpObjCopyDirectory(Tcl_Obj *from, Tcl_Obj *to, Tcl_Obj **culprit) { return read_only_at(to, culprit); }
int TclpObjRemoveDirectory(Tcl_Obj *path, int recursive, Tcl_Obj **culprit) { return read_only_at(path, culprit); }
int TclpUtime(Tcl_Obj *path, struct utimbuf *times) { return refuse(EROFS); }

Tcl_Obj *TclpObjLink(Tcl_Obj *path, Tcl_Obj *target, int kind) {
    errno = target == NULL ? EINVAL : EROFS;
    return NULL;
}

Tcl_Channel TclpOpenTemporaryFile(Tcl_Obj *folder, Tcl_Obj *base, Tcl_Obj *extension, Tcl_Obj *name) {
    errno = EROFS;
    return NULL;
}
