/* What the models share. One verifier checks a protocol whole, or without the step whose number is
 * in the environment as OMITTED. */
byte omitted;

#define HAS(step) (omitted != step)

inline choose_omission()
{
    c_code { now.omitted = (unsigned char)atoi(getenv("OMITTED")); }
}
