/* What the test plugin exports. */
#ifndef TEST_STRESS_PLUGIN_H
#define TEST_STRESS_PLUGIN_H

#include <stddef.h>

struct plugin {
    /* Uses tarn, and leaves a cleanup that adds one to the counter when the plugin is unloaded. */
    bool (*serve)(size_t *unloads_seen);
};

extern const struct plugin plugin;

#endif
