/* Named arrays at a path: a safetensors file, or a folder with a NAME.npy for each. The folder also
 * serves where libivyc was built without safetensors. */
#ifndef BENCH_ARRAYS_H
#define BENCH_ARRAYS_H

#include <ivyc/ivyc.h>
#include <limits.h>

/* The tensors go to the caller's scope. */
ivyc_status load_arrays(const char *path, const char *const *names, ivyc_tensor **arrays,
                        int count);

/* A path that is not an existing folder becomes a safetensors file. */
ivyc_status save_arrays(const char *path, const char *const *names, ivyc_tensor *const *arrays,
                        int count);

/* A model's file in the folder of the inputs. It is an error if `folder` is NULL. */
ivyc_status model_path(char path[PATH_MAX], const char *folder, const char *name);

#endif
