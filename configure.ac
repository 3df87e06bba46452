AC_PREREQ([2.69])
AC_INIT([tarn], [0.2.0])
AC_CONFIG_SRCDIR([include/tarn/tarn.h])
AC_CONFIG_AUX_DIR([m4/build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# Valgrind 3.19 cannot read clang's DWARF 5, and may give up on a program that loads it.
: ${CFLAGS="-gdwarf-4 -O2"}
AC_PROG_CC
AC_MSG_CHECKING([whether $CC is recent enough])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if __GNUC__ < 16 && __clang_major__ < 22
#error too old
#endif
int is_recent;]])],
  [AC_MSG_RESULT([yes])],
  [AC_MSG_RESULT([no])
   AC_MSG_ERROR([tarn is written in C23, and needs GCC 16 or clang 22 or later; name one in CC])])
AC_PROG_AWK
LT_INIT
# lib/local.mk makes libtarn.a position-independent in any case. --with-pic would also define PIC
# for it, which lib/os/base.h takes as the mark of libtarn.so.
pic_mode=default
AM_CONDITIONAL([BUILD_STATIC], [test "$enable_static" = yes])
AC_CHECK_SIZEOF([void *])
AC_SUBST([POINTER_BYTES], [$ac_cv_sizeof_void_p])
PKG_PROG_PKG_CONFIG

TARN_WARNINGS

AC_ARG_ENABLE([assertions],
  [AS_HELP_STRING([--enable-assertions], [check the library's own invariants, as a test build does])])
AS_IF([test "$enable_assertions" = yes], [AC_DEFINE([TN_ASSERTIONS], [1], [Check invariants.])])

PKG_CHECK_MODULES([UUID], [uuid])
AC_CHECK_HEADERS([valgrind/memcheck.h])

PKG_CHECK_MODULES([CHECK], [check >= 0.12], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

PKG_CHECK_MODULES([LIBUV], [libuv], [have_libuv=yes], [have_libuv=no])
AM_CONDITIONAL([HAVE_LIBUV], [test "$have_libuv" = yes])

AC_ARG_WITH([apr],
  [AS_HELP_STRING([--without-apr], [leave out libtarn-apr.so, even if APR's headers are found])],
  [], [with_apr=auto])
have_apr=no
AS_IF([test "$with_apr" != no],
  [PKG_CHECK_MODULES([APR], [apr-1], [have_apr=yes],
    [AS_IF([test "$with_apr" != auto],
      [AC_MSG_ERROR([--with-apr was given, but pkg-config does not find apr-1])])])])
AM_CONDITIONAL([HAVE_APR], [test "$have_apr" = yes])

AC_CONFIG_FILES([Makefile lib/tarn.pc])
AC_OUTPUT

AC_MSG_NOTICE([APR drop-in: $have_apr; Valgrind support: $ac_cv_header_valgrind_memcheck_h; tests: $have_check])
