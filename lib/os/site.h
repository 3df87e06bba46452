/* Naming a place in the program's code. */
#ifndef TN_OS_SITE_H
#define TN_OS_SITE_H

/* Room for a long path and a function's name. More is cut. */
#define TN_SITE_TEXT_BYTES 384U

/* Describes the call that returns to `site`, as "FILE+0xOFFSET", which addr2line resolves, and then
 * " (FUNCTION)" if that is exported. It takes the dynamic loader's lock. */
void tn_site_describe(const void *site, char text[static TN_SITE_TEXT_BYTES]);

#endif
