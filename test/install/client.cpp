// A C++ program on tarn: a pool owns an object, and runs its destructor.
#include <cstdio>
#include <memory>
#include <new>
#include <tarn/tarn.h>

namespace
{
class Greeting
{
  public:
    explicit Greeting(const char *words) : text(words)
    {
    }
    ~Greeting()
    {
        std::puts(text);
    }

  private:
    const char *text;
};
} // namespace

int main()
{
    const std::unique_ptr<tarn_pool, decltype(&tarn_pool_destroy)> pool(tarn_pool_create(nullptr),
                                                                        tarn_pool_destroy);
    void *const memory = pool ? tarn_alloc(pool.get(), sizeof(Greeting)) : nullptr;
    const char *const text = memory ? tarn_sprintf(pool.get(), "C++%d", 11) : nullptr;
    if (!text)
        return 1;
    Greeting *const greeting = new (memory) Greeting(text);
    const auto destroy = [](void *object) { static_cast<Greeting *>(object)->~Greeting(); };
    return tarn_cleanup_register(pool.get(), destroy, greeting) ? 0 : 1;
}
