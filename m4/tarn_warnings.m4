# TARN_WARNINGS
# Sets WARNING_CFLAGS to flags that gcc and clang both know, and adds --enable-werror.
AC_DEFUN([TARN_WARNINGS], [
  WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
-Wold-style-definition -Wpointer-arith -Wundef -Wvla -Wwrite-strings"
  AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
  AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
  AC_SUBST([WARNING_CFLAGS])
])
