/* The end of the bracket around a public call that gives tensors. core/runtime/call.h has the rest.
 */
#ifndef CORE_RESULTS_H
#define CORE_RESULTS_H

#include "core/runtime/call.h"

/* As STATUS_CALL and STATUS_CALL0, for `work` that gives a tensor. */
#define TENSOR_CALL(work, ...)                                                                     \
    call_end_with(call_begin(__func__) &&                                                          \
                          check_operands(TENSORS(__VA_ARGS__), COUNT_OF(__VA_ARGS__))              \
                      ? (work)                                                                     \
                      : NULL)
#define TENSOR_CALL0(work) (call_begin(__func__), call_end_with(work))

/* A handle to x's value that will outlive the call's scope. That is x itself if the call made it.
 */
ivyc_tensor *hand_over(const ivyc_tensor *x);

/* Hands the result to the caller, and ends the call. */
ivyc_tensor *call_end_with(const ivyc_tensor *result);

/* Ends a call that has made `count` results, handing all to the caller. If it failed, or any of
 * them is NULL, all become NULL. */
ivyc_status call_end_with_all(ivyc_status status, ivyc_tensor **results, int count);

/* The same for a few results, each of which goes to its place, or is dropped if that is NULL. */
enum { MOST_WANTED = 3 };
ivyc_status call_end_with_wanted(ivyc_status status, const ivyc_tensor *const *results,
                                 ivyc_tensor **const *places, int count);

/* After a failure: sets a caller's places to NULL, except those that are among its inputs. */
void clear_results(ivyc_tensor **places, int count, ivyc_tensor *const *inputs, int num_inputs);

static inline ivyc_status call_end_with_pair(ivyc_status status, ivyc_tensor *results[2],
                                             ivyc_tensor **first, ivyc_tensor **second) {
    ivyc_tensor **const places[] = {first, second};
    return call_end_with_wanted(status == IVYC_OK ? status_of(results[0] && results[1]) : status,
                                as_operands(results), places, 2);
}

#endif
