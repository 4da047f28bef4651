/* SmolLM2, a language model of Llama's design, read from its safetensors file. */
#ifndef BENCH_LLAMA_H
#define BENCH_LLAMA_H

#include <ivyc/ivyc.h>

enum { LLAMA_SLOTS = 2048 };

/* The weights, a cache of keys and values, and the place of the next token in it. */
struct llama;

/* Keeps its matrices as float32, bfloat16 or int8, and computes in float32. NULL on failure. */
struct llama *llama_load(const char *path, ivyc_dtype weights);
void llama_free(struct llama *model);

/* An ivyc_fn from some int64 tokens to the logits of the next, and to the likeliest as [1]. It adds
 * the tokens to the cache. */
ivyc_status llama_step(ivyc_tensor *const *tokens, ivyc_tensor **outputs, void *llama);

#endif
