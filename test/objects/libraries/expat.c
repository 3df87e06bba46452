#include "objects/libraries/library.h"

#include <expat.h>

/* The hooks take no argument of the program's. */
static tarn_pool *hooked_pool;
static XML_Parser stream;

static void *allocate(size_t size)
{
    return tarn_object_alloc(hooked_pool, size);
}

static void *resize(void *object, size_t size)
{
    return tarn_object_realloc(hooked_pool, object, size);
}

static XML_Parser new_parser(void)
{
    static const XML_Memory_Handling_Suite hooks = {allocate, resize, tarn_object_free};
    return XML_ParserCreate_MM(nullptr, &hooks, nullptr);
}

static bool parse(XML_Parser parser, const char *text, bool is_last)
{
    return parser && XML_Parse(parser, text, (int)strlen(text), is_last) == XML_STATUS_OK;
}

bool library_open(tarn_pool *pool)
{
    hooked_pool = pool;
    stream = new_parser();
    return parse(stream, "<stream>", false);
}

/* A stanza goes to the lasting parser, and to one of its own. */
bool library_operate(unsigned number)
{
    char stanza[256];
    snprintf(stanza, sizeof stanza, "<message id='%0*u'><body>hello</body></message>",
             (int)(number % 150), number);
    XML_Parser parser = new_parser();
    const bool is_right = parse(parser, stanza, true) && parse(stream, stanza, false);
    XML_ParserFree(parser);
    return is_right;
}

bool library_exhaust(void)
{
    while (parse(stream, "<deeper>", false)) {
    }
    return XML_GetErrorCode(stream) == XML_ERROR_NO_MEMORY;
}
