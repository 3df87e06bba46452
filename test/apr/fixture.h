/* What the APR suites share: an initialised APR, and callbacks that write a log. */
#ifndef TEST_APR_FIXTURE_H
#define TEST_APR_FIXTURE_H

#include "support/suite.h"

#include <apr_allocator.h>
#include <apr_general.h>
#include <apr_pools.h>
#include <apr_strings.h>
#include <stdint.h>

/* A child of the global pool, new for each test. */
extern apr_pool_t *root;

/* Exits if the drop-in cannot replace the pools of the installed libapr. */
void skip_if_libapr_is_refused(void);

/* Adds a test case that runs in the fixture. */
TCase *add_case(Suite *suite, const char *name);

apr_pool_t *child_of(apr_pool_t *parent);

/* A child that owns a new allocator, which has a mutex in that child if `is_shared`. */
apr_pool_t *owner_under(apr_pool_t *parent, bool is_shared);

/* The data that stands for a letter. */
void *letter(char name);

/* Cleanups that log their letter, as it is and in capitals. Both return it. */
apr_status_t note(void *data);
apr_status_t note_capital(void *data);

/* An abort function that logs '!' for APR_ENOMEM. */
int note_abort(int status);

/* Register `note` for the letter; `defer` with `note_capital` as the child function. */
void defer(apr_pool_t *pool, char name);
void defer_pre(apr_pool_t *pool, char name);

/* Returns the log, and starts a new one. */
const char *take_log(void);

void add_cleanup_cases(Suite *suite);
void add_memory_cases(Suite *suite);
void add_process_cases(Suite *suite);

#endif
