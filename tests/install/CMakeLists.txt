# A CMake user of an installed libivyc.
cmake_minimum_required(VERSION 3.13)
project(user C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(IVYC REQUIRED IMPORTED_TARGET ivyc)
add_executable(fit user_program.c)
target_link_libraries(fit PkgConfig::IVYC)
