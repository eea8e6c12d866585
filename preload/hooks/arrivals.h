/* Follows the loader, and wraps each object once. Isolated; all but arrivals_note_missed() under the loader's load
 * lock. */
#ifndef LIBPROF_ARRIVALS_H
#define LIBPROF_ARRIVALS_H

#include "preload/hooks/wrap.h"

/* Whether anything has been loaded that arrivals_wrap() has not seen, given the table's latest serial. */
bool arrivals_are_waiting(uint64_t latest_serial);

/* Names, in the coverage, the objects that were never searched. */
void arrivals_note_missed(void);

/* Wraps the new objects. `announcer` is an address in the one that is about to run its constructors, or NULL. `arrival`
 * is that of new objects that do not announce themselves, until one that does shows where those of this dlopen begin.
 */
void arrivals_wrap(enum arrival arrival, const void *announcer);

/* Prints what would be wrapped, in the object of this path or name unless that is empty. Returns how many lines. */
size_t arrivals_list(const char *only_path);

/* Gives each object its own code back, so that the next arrivals_wrap() searches all afresh. No other thread may be
 * running. */
void arrivals_unwrap(void);

/* Visits the patches that have been held back since the load lock was taken. */
void arrivals_visit_held_patches(void (*visit)(const struct patches *patches, void *context), void *context);

/* Visits the patches of each object that is still loaded. A forked child may call it, without the load lock. */
void arrivals_visit_patches(void (*visit)(struct patches *patches, const struct object *object, void *context),
                            void *context);

/* Frees the patches of objects that have gone. Returns as object_table_refresh(). */
int arrivals_drop_unloaded(void);

/* As arrivals_unwrap(), once someone else has put the code back. The trampolines of loaded objects stay mapped. */
void arrivals_forget_all(void);

#endif
