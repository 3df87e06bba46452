/* The children of httpd's threaded MPMs end with _exit, which runs no destructor. They are the
 * processes that TARN_LEAKS and TARN_PROFILE are wanted for, so the layer wraps that function. */
#ifndef TN_APR_EXIT_H
#define TN_APR_EXIT_H

/* Says that the program uses APR. From now on it writes the reports, however it exits. */
void tn_apr_enable_reports(void);

#endif
