/* C++17: pools that a unique_ptr owns, objects with destructors, and a memory resource.
 *
 * Everything is in the namespace tarn, and in this header alone. Exhaustion and limits throw
 * std::bad_alloc, after the pool's OOM handler has returned. One thread uses a pool at a time. */
#ifndef TARN_TARN_HPP
#define TARN_TARN_HPP

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <memory_resource>
#include <new>
#include <tarn/tarn.h>
#include <type_traits>
#include <utility>

namespace tarn
{
namespace detail
{
struct pool_deleter {
    void operator()(tarn_pool *pool) const noexcept
    {
        tarn_pool_destroy(pool);
    }
};

template <class T> T *or_throw(T *result)
{
    if (!result)
        throw std::bad_alloc();
    return result;
}

template <class T> void destroy(void *object)
{
    static_cast<T *>(object)->~T();
}
} // namespace detail

/** Owns a pool, and destroys it. It must end or be released before the pool's parent is cleared or
 * destroyed. A cleanup that throws while it destroys the pool terminates the program. */
using unique_pool = std::unique_ptr<tarn_pool, detail::pool_deleter>;

/** Makes a child of `parent`, or a root. It is always inlined, so that tarn sees the caller as the
 * pool's creation site. */
[[gnu::always_inline]] inline unique_pool make_pool(tarn_pool *parent = nullptr)
{
    return unique_pool(detail::or_throw(tarn_pool_create(parent)));
}

/** Constructs a T of any alignment, which lives until the pool is cleared or destroyed. Its
 * destructor runs as a pre-cleanup: newest first, while the pool's children still live. So it may
 * own a child of `pool`. If anything throws, no T is left and nothing is registered. */
template <class T, class... Args> T *make(tarn_pool *pool, Args &&...arguments)
{
    using plain = std::remove_cv_t<T>;
    const auto give_back = [pool](void *unused) { tarn_free(pool, unused, sizeof(T)); };
    std::unique_ptr<void, decltype(give_back)> memory(
        detail::or_throw(alignof(T) > TARN_ALIGNMENT_BYTES
                             ? tarn_alloc_aligned(pool, sizeof(T), alignof(T))
                             : tarn_alloc(pool, sizeof(T))),
        give_back);
    plain *object;
    if constexpr (std::is_aggregate_v<T> && !std::is_constructible_v<T, Args...>)
        object = ::new (memory.get()) plain{std::forward<Args>(arguments)...};
    else
        object = ::new (memory.get()) plain(std::forward<Args>(arguments)...);
    /* Registered last, it dies before whatever its constructor made. */
    if constexpr (!std::is_trivially_destructible_v<T>) {
        std::unique_ptr<void, void (*)(void *)> unregistered(object, detail::destroy<plain>);
        detail::or_throw(tarn_cleanup_register_pre(pool, detail::destroy<plain>, object));
        static_cast<void>(unregistered.release());
    }
    static_cast<void>(memory.release());
    return object;
}

/** A std::pmr::memory_resource on a pool's objects, constructed from the pool. What a container
 * frees is used again. The resource and the pool's memory must outlive the containers. Resources on
 * one pool are equal, if the program has run-time type information. */
class resource : public std::pmr::memory_resource
{
  public:
    explicit resource(tarn_pool *pool) noexcept : pool_(pool)
    {
    }

  private:
    /* Over-aligned memory lies inside a larger object, just after that object's address. */
    void *do_allocate(std::size_t bytes, std::size_t alignment) override
    {
        if (alignment <= TARN_ALIGNMENT_BYTES)
            return detail::or_throw(tarn_object_alloc(pool_, bytes));
        const std::size_t padded = bytes > SIZE_MAX - alignment ? SIZE_MAX : bytes + alignment;
        char *const object =
            static_cast<char *>(detail::or_throw(tarn_object_alloc(pool_, padded)));
        char *const memory = object + (alignment - TARN_ADDRESS(object) % alignment);
        std::memcpy(memory - sizeof object, &object, sizeof object);
        return memory;
    }

    void do_deallocate(void *memory, std::size_t, std::size_t alignment) override
    {
        void *object = memory;
        if (alignment > TARN_ALIGNMENT_BYTES)
            std::memcpy(&object, static_cast<char *>(memory) - sizeof object, sizeof object);
        tarn_object_free(object);
    }

    bool do_is_equal(const std::pmr::memory_resource &other) const noexcept override
    {
#ifdef __cpp_rtti
        const auto *const peer = dynamic_cast<const resource *>(&other);
        return peer && peer->pool_ == pool_;
#else
        return this == &other;
#endif
    }

    tarn_pool *pool_;
};
} // namespace tarn

#endif
