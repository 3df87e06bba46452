/* <tarn/tarn.hpp>, and exceptions that pass through tarn. cxx.sh runs it with each compiler. */
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <tarn/tarn.hpp>
#include <vector>

#define REQUIRE(condition) require(condition, __LINE__, #condition)

namespace
{
constexpr std::size_t limit_bytes = 64 * 1024;

void require(bool holds, int line, const char *condition)
{
    if (!holds) {
        std::fprintf(stderr, "cxx.cpp:%d: %s\n", line, condition);
        std::abort();
    }
}

struct Trouble {
};

template <class Exception, class Action> bool throws(Action action)
{
    try {
        action();
    } catch (const Exception &) {
        return true;
    }
    return false;
}

tarn_pool_stats stats_of(const tarn_pool *pool)
{
    tarn_pool_stats stats;
    tarn_pool_get_stats(pool, &stats, sizeof stats);
    return stats;
}

/* Adds its letter to the journal when it dies. */
class Witness
{
  public:
    Witness(std::string &journal, char letter) : journal_(journal), letter_(letter)
    {
    }
    Witness(const Witness &) = delete;
    Witness &operator=(const Witness &) = delete;
    ~Witness()
    {
        journal_ += letter_;
    }

  private:
    std::string &journal_;
    char letter_;
};

void an_object_may_own_a_child_pool()
{
    class Session
    {
        tarn::unique_pool child;
        Witness witness;

      public:
        Session(tarn_pool *pool, std::string &journal)
            : child(tarn::make_pool(pool)), witness(journal, 's')
        {
            tarn::make<Witness>(child.get(), journal, 'c');
            tarn::make<Witness>(pool, journal, 'p');
        }
    };
    std::string journal;
    tarn::unique_pool root = tarn::make_pool();
    tarn::make<Session>(root.get(), root.get(), journal);
    tarn_pool_clear(root.get());
    REQUIRE(journal == "scp");
    tarn_pool *const inner = tarn::make_pool(root.get()).release();
    tarn::make<const Session>(inner, inner, journal);
    root.reset();
    REQUIRE(journal == "scpscp");
}

void a_constructor_that_throws_leaves_nothing()
{
    class Doomed
    {
        Witness member;

      public:
        explicit Doomed(std::string &journal) : member(journal, 'm')
        {
            throw Trouble();
        }
    };
    std::string journal;
    tarn::unique_pool pool = tarn::make_pool();
    REQUIRE(throws<Trouble>([&] { tarn::make<Doomed>(pool.get(), journal); }));
    REQUIRE(stats_of(pool.get()).cleanups == 0);
    pool.reset();
    REQUIRE(journal == "m");
}

void any_type_can_be_made()
{
    struct alignas(8192) Wide {
        std::unique_ptr<int> number;
    };
    const tarn::unique_pool pool = tarn::make_pool();
    REQUIRE(*tarn::make<int>(pool.get()) == 0);
    REQUIRE(stats_of(pool.get()).cleanups == 0);
    REQUIRE(tarn::make<std::vector<int>>(pool.get(), 3U, 7)->size() == 3);
    for (int i = 0; i < 3; i++) {
        const Wide *const wide = tarn::make<Wide>(pool.get(), std::make_unique<int>(i));
        REQUIRE(TARN_ADDRESS(wide) % alignof(Wide) == 0 && *wide->number == i);
    }
}

void throw_trouble(tarn_pool *, std::size_t)
{
    throw Trouble();
}

/* The constructor leaves no memory for the registration. */
template <class Exception>
void an_unregistered_object_is_destroyed(decltype(throw_trouble) *handler)
{
    class Greedy
    {
        Witness witness;

      public:
        Greedy(tarn_pool *pool, std::string &journal, decltype(handler) on_exhaustion)
            : witness(journal, 'g')
        {
            while (tarn_alloc(pool, 1)) {
            }
            tarn_pool_set_oom_handler(pool, on_exhaustion);
        }
    };
    std::string journal;
    tarn::unique_pool pool = tarn::make_pool();
    REQUIRE(tarn_pool_set_limit(pool.get(), limit_bytes) == 0);
    REQUIRE(
        throws<Exception>([&] { tarn::make<Greedy>(pool.get(), pool.get(), journal, handler); }));
    REQUIRE(journal == "g");
    REQUIRE(tarn_pool_set_limit(pool.get(), 1) == 0);
    REQUIRE(throws<Exception>([&] { tarn::make_pool(pool.get()); }));
    REQUIRE(throws<Exception>(
        [&] { std::memset(tarn::resource(pool.get()).allocate(limit_bytes), 0, 1); }));
    pool.reset();
    REQUIRE(journal == "g");
}

void containers_stay_flat()
{
    const tarn::unique_pool pool = tarn::make_pool();
    const tarn::unique_pool other = tarn::make_pool();
    REQUIRE(tarn_pool_set_limit(pool.get(), limit_bytes) == 0);
    tarn::resource memory(pool.get());
    REQUIRE(memory == tarn::resource(pool.get()) && memory != tarn::resource(other.get()));
    std::pmr::map<unsigned, std::pmr::string> table(&memory);
    for (unsigned i = 0; i < 100000; i++) {
        table[i].assign(i % 200, 'x');
        table.erase(i - 50);
        const std::size_t alignment = std::size_t{1} << i % 13;
        void *const aligned = memory.allocate(i % 100 + 1, alignment);
        REQUIRE(TARN_ADDRESS(aligned) % alignment == 0);
        std::memset(aligned, 1, i % 100 + 1);
        memory.deallocate(aligned, i % 100 + 1, alignment);
    }
    const volatile std::size_t huge_bytes = SIZE_MAX - 8;
    REQUIRE(throws<std::bad_alloc>([&] { std::memset(memory.allocate(huge_bytes, 64), 0, 1); }));
}

void a_teardown_goes_on_after_an_exception()
{
    std::string journal;
    tarn_pool *const root = tarn::make_pool().release();
    tarn_pool *const child = tarn::make_pool(root).release();
    const auto raise = [](void *) { throw Trouble(); };
    tarn::make<Witness>(root, journal, 'r');
    tarn::make<Witness>(child, journal, 'c');
    REQUIRE(tarn_cleanup_register_pre(child, raise, nullptr) != nullptr);
    REQUIRE(tarn_cleanup_register(root, raise, nullptr) != nullptr);
    REQUIRE(throws<Trouble>([&] { tarn_pool_destroy(root); }) && journal == "r");
    REQUIRE(throws<Trouble>([&] { tarn_pool_destroy(root); }) && journal == "rc");
    tarn_pool_destroy(root);
    REQUIRE(journal == "rc");
}
} // namespace

int main()
try {
    an_object_may_own_a_child_pool();
    a_constructor_that_throws_leaves_nothing();
    any_type_can_be_made();
    an_unregistered_object_is_destroyed<std::bad_alloc>(nullptr);
    an_unregistered_object_is_destroyed<Trouble>(throw_trouble);
    containers_stay_flat();
    a_teardown_goes_on_after_an_exception();
    REQUIRE(stats_of(nullptr).pools == 0);
    return EXIT_SUCCESS;
} catch (...) {
    std::fputs("an exception escaped a test\n", stderr);
    return EXIT_FAILURE;
}
