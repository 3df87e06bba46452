/* What plugin.c exports to host.c. */
#ifndef TEST_INSTALL_PLUGIN_H
#define TEST_INSTALL_PLUGIN_H

struct greeter {
    bool (*greet)(void); /* uses tarn, and tells whether that worked */
};

extern const struct greeter greeter;

#endif
