#include "objects/libraries/library.h"

#include <lauxlib.h>
#include <lualib.h>

static lua_State *state;

static void *resize(void *pool, void *object, size_t old_size, size_t size)
{
    (void)old_size;
    if (size > 0)
        return tarn_object_realloc(pool, object, size);
    tarn_object_free(object);
    return nullptr;
}

static const char script[] = "local recent = {}\n"
                             "function operate(n)\n"
                             "  local words = {}\n"
                             "  for i = 1, n % 9 do words[i] = ('w' .. n):rep(i) end\n"
                             "  recent[n % 64] = {text = table.concat(words), words = words}\n"
                             "  return #words\n"
                             "end\n"
                             "function exhaust()\n"
                             "  for i = 1, math.maxinteger do recent[i] = {i} end\n"
                             "end\n";

bool library_open(tarn_pool *pool)
{
    if (!(state = lua_newstate(resize, pool)))
        return false;
    luaL_openlibs(state);
    return luaL_dostring(state, script) == LUA_OK;
}

bool library_operate(unsigned number)
{
    lua_getglobal(state, "operate");
    lua_pushinteger(state, number);
    const bool is_right =
        lua_pcall(state, 1, 1, 0) == LUA_OK && lua_tointeger(state, -1) == number % 9;
    lua_pop(state, 1);
    return is_right;
}

bool library_exhaust(void)
{
    lua_getglobal(state, "exhaust");
    return lua_pcall(state, 0, 0, 0) == LUA_ERRMEM;
}
