/* libivyc-onnx: networks that were trained elsewhere. It is a library of its own: `pkg-config
 * ivyc-onnx`.
 *
 * A loaded model is an ivyc_function and an ivyc_params. So it can be compiled, differentiated,
 * batched, trained and exported like any function that you write. Passing a NULL model makes the
 * call fail and keeps the last error. */
#ifndef IVYC_ONNX_H
#define IVYC_ONNX_H

#include <ivyc/training.h>
#include <ivyc/transforms.h>
#include <stdio.h>

IVYC_BEGIN

/* A model's graph and its weights. Several threads may run it at once. */
typedef struct ivyc_onnx ivyc_onnx;

/* Reads an ONNX file, and any external data in its folder. The weights go to the current backend.
 * The result belongs to the caller. A malformed file is IVYC_ERROR_IO. If operators, attributes or
 * types are not supported, it is IVYC_ERROR_UNSUPPORTED, and the message names them all. */
IVYC_API ivyc_onnx *ivyc_onnx_load(const char *path);

/* Frees a model and its parameters. Free what was compiled from it first. NULL is ignored. */
IVYC_API void ivyc_onnx_free(ivyc_onnx *model);

/* The model as a function, whose inputs and outputs are in the file's order. Each input must have
 * the type, the rank and the fixed lengths that the file gives it. For a NULL model, the function
 * has no inputs or outputs, and fails. */
IVYC_API ivyc_function ivyc_onnx_function(ivyc_onnx *model);

/* A variable for each float initialiser, under its name. The function reads them at each call. The
 * model owns the collection. It leaves out masks, and settings such as an epsilon. */
IVYC_API ivyc_params *ivyc_onnx_params(const ivyc_onnx *model);

/* Makes constants of the parameters whose names match a shell pattern, such as "encoder.*". It is
 * an error if none does. The collection and its variables are replaced, so call this before you
 * make an optimiser or compile the model. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_onnx_freeze(ivyc_onnx *model, const char *pattern);

/* An input's name, which lasts as long as the model. NULL on failure. */
IVYC_API const char *ivyc_onnx_input_name(const ivyc_onnx *model, int index);

/* The same for an output. */
IVYC_API const char *ivyc_onnx_output_name(const ivyc_onnx *model, int index);

/* Whether an input's values decide a shape, as the second input of a Reshape does. In a compiled
 * function or a transform, such an input must come from ivyc_constant. */
IVYC_API bool ivyc_onnx_input_sets_shapes(const ivyc_onnx *model, int index);

/* Writes a file's inputs and outputs, and whatever in it is not supported. That is no failure. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_onnx_describe(const char *path, FILE *stream);

IVYC_END

#endif
