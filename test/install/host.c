/* Usage: host PLUGIN
 * A thread loads the plugin, uses it, unloads it and exits; then the process forks. */
#include "install/plugin.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns `path` on success. */
static void *visit(void *path)
{
    void *const library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct greeter *const loaded = library ? dlsym(library, "greeter") : nullptr;
    if (!loaded) {
        fprintf(stderr, "%s\n", dlerror());
        return nullptr;
    }
    return loaded->greet() && dlclose(library) == 0 ? path : nullptr;
}

static bool visit_on_thread(char *path)
{
    pthread_t thread;
    void *result = nullptr;
    return pthread_create(&thread, nullptr, visit, path) == 0 &&
           pthread_join(thread, &result) == 0 && result;
}

int main(int count, char **arguments)
{
    if (count != 2 || !visit_on_thread(arguments[1]))
        return 1;
    const pid_t child = fork();
    if (child == 0)
        _exit(visit_on_thread(arguments[1]) ? 0 : 1);
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0 ? 0 : 1;
}
