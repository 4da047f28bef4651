/* Other forms of weights, such as packed ones, that a backend keeps from call to call. They belong
 * to the weights' storage, so all plans and eager calls share them. They go when the storage is
 * written or released.
 *
 * A view gets a form the second time that it is seen. So weights that training changes after each
 * use, and temporaries, never take the memory. */
#ifndef CORE_KEPT_FORMS_H
#define CORE_KEPT_FORMS_H

#include <ivyc/backend.h>

struct storage;

/* The member of ivyc_host that has this name. It serves the storage in this_thread.weights. */
const void *kept_form(const ivyc_view *weights, bool (*fill)(void *form, const void *user),
                      const void *user, int64_t variant, size_t bytes);

/* For the storage's only user. */
void drop_kept_forms(struct storage *storage);

#endif
