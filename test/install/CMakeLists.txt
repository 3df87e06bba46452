# How a CMake project uses an installed tarn.
cmake_minimum_required(VERSION 3.10)
project(client C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(TARN REQUIRED IMPORTED_TARGET tarn)

add_executable(first first.c)
target_link_libraries(first PRIVATE PkgConfig::TARN)
