cmake_minimum_required(VERSION 3.18)
project(heat C)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
find_program(POLYSEEK polyseek REQUIRED)

# The original is never built. This target puts its flags into compile_commands.json.
add_library(original OBJECT EXCLUDE_FROM_ALL heat.c)
target_include_directories(original PUBLIC include)

add_custom_command(
  OUTPUT heat.fast.c
  COMMAND ${POLYSEEK} apply ${PROJECT_SOURCE_DIR}/heat.c --recipe ${PROJECT_SOURCE_DIR}/heat.recipe
          --compile-commands ${CMAKE_BINARY_DIR} -o heat.fast.c
  DEPENDS heat.c heat.recipe include/heat.h
  VERBATIM)

add_executable(heat main.c heat.fast.c)
target_include_directories(heat PRIVATE include)
