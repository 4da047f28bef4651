/* NumPy and safetensors files, and printing.
 *
 * A load puts its tensor on the current backend. A save writes a temporary file and renames it, so
 * the old file is undamaged if the disk fills up or the program is killed. A scalar is saved or
 * printed as a 64-bit tensor of rank 0. A NULL tensor or archive makes the call fail and keeps the
 * last error. Any other NULL argument is a new error. */
#ifndef IVYC_FILES_H
#define IVYC_FILES_H

#include <ivyc/types.h>
#include <stdio.h>

IVYC_BEGIN

/* Loads a .npy file of bools, integers or floats: versions 1 to 3, in either byte order, row-major
 * or column-major. */
IVYC_API ivyc_tensor *ivyc_load_npy(const char *path);

/* Saves x as a .npy file under exactly this path. The format has no bfloat16. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_save_npy(const char *path, const ivyc_tensor *x);

/* An open file of named tensors: a safetensors file, the index of a sharded model, or a .npz file.
 * Several threads may load from one archive at once. The first two kinds need a libivyc that was
 * built with Jansson, and .npz needs one built with libzip. Otherwise opening and saving give
 * IVYC_ERROR_UNSUPPORTED. */
typedef struct ivyc_archive ivyc_archive;

/* Opens a safetensors file and checks its whole header. Given the index of a sharded model, such as
 * model.safetensors.index.json, it does so for every shard. The result belongs to the caller. */
IVYC_API ivyc_archive *ivyc_open_safetensors(const char *path);

/* Opens a .npz file, stored or compressed. Its names are NumPy's, with no ".npy" at their end. */
IVYC_API ivyc_archive *ivyc_open_npz(const char *path);

/* Opens a file of any of those kinds. */
IVYC_API ivyc_archive *ivyc_open_archive(const char *path);

/* The number of tensors. -1 on failure. */
IVYC_API int ivyc_archive_count(const ivyc_archive *archive);

/* A tensor's name, valid until the archive is closed. Names are in strcmp's order, and a negative
 * index counts from the end. NULL on failure. */
IVYC_API const char *ivyc_archive_name(const ivyc_archive *archive, int index);

/* Reads one tensor, which does not depend on the archive afterwards. */
IVYC_API ivyc_tensor *ivyc_archive_load(const ivyc_archive *archive, const char *name);

/* The text under a key of the file's metadata, valid until the archive is closed. An absent key
 * gives NULL, and is no error. */
IVYC_API const char *ivyc_archive_metadata(const ivyc_archive *archive, const char *key);

/* The length of that text in bytes, which is more than strlen gives if it holds a NUL. 0 for an
 * absent key. */
IVYC_API size_t ivyc_archive_metadata_length(const ivyc_archive *archive, const char *key);

/* Closes the file and frees the archive. NULL is ignored. */
IVYC_API void ivyc_archive_close(ivyc_archive *archive);

/* Opens a safetensors file or an index, loads one tensor and closes it. */
IVYC_API ivyc_tensor *ivyc_load_safetensors(const char *path, const char *name);

/* Saves tensors, which may be on several backends, under distinct UTF-8 names. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_save_safetensors(const char *path, const char *const *names,
                                                         ivyc_tensor *const *tensors, int count);

/* Opens a .npz file, loads one tensor and closes it. */
IVYC_API ivyc_tensor *ivyc_load_npz(const char *path, const char *name);

/* As ivyc_save_safetensors, in the form of numpy.savez and under exactly this path. The format has
 * no bfloat16. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_save_npz(const char *path, const char *const *names,
                                                 ivyc_tensor *const *tensors, int count);

/* The same in the form of numpy.savez_compressed. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_save_npz_compressed(const char *path,
                                                            const char *const *names,
                                                            ivyc_tensor *const *tensors, int count);

/* Writes x's type and shape, and then its values as nested rows, to stdout. Past 1000 elements,
 * only the first and last three entries of each axis are shown. */
IVYC_API ivyc_status ivyc_print(const ivyc_tensor *x);

/* The same to any stream, which it does not flush. */
IVYC_API ivyc_status ivyc_fprint(FILE *stream, const ivyc_tensor *x);

IVYC_END

#endif
