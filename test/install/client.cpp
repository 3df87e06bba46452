// A C++ program on tarn: a pool owns an object, and runs its destructor.
#include <cstdio>
#include <memory>
#include <new>
#include <tarn/tarn.h>

namespace
{
struct Greeting {
    const char *text;
    ~Greeting()
    {
        std::puts(text);
    }
};
} // namespace

int main()
{
    const std::unique_ptr<tarn_pool, decltype(&tarn_pool_destroy)> pool(tarn_pool_create(nullptr),
                                                                        tarn_pool_destroy);
    void *const memory = pool ? tarn_alloc(pool.get(), sizeof(Greeting)) : nullptr;
    if (!memory)
        return 1;
    Greeting *const greeting = new (memory) Greeting{tarn_sprintf(pool.get(), "C++%d", 11)};
    const auto destroy = [](void *object) { static_cast<Greeting *>(object)->~Greeting(); };
    return greeting->text && tarn_cleanup_register(pool.get(), destroy, greeting) ? 0 : 1;
}
