# Language level, warnings and sanitizers for everything below this directory.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Outside the dev preset each target is one translation unit: that compiles several times faster, and inlines across
# files. So the private names of a target's files must differ.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# An initializer may leave out the members that have a default, which both compilers would otherwise report.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_compile_options(-Wthread-safety)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # clang's -Wshadow would also object to a class's enumerator that shares its name with one in the namespace.
  add_compile_options(-Wshadow)
  # g++ takes the files of a unity build for headers, which should not use private types.
  if(CMAKE_UNITY_BUILD)
    add_compile_options(-Wno-subobject-linkage)
  endif()
  # When optimising, g++ 12 reports overlaps and overruns on paths that cannot run: inside std::string (GCC bug 105329),
  # and wherever copy_bytes() is inlined with a small array. AddressSanitizer checks for the real ones.
  if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    add_compile_options(-Wno-restrict -Wno-array-bounds -Wno-stringop-overflow -Wno-stringop-overread)
  endif()
endif()
if(CELLAR_WERROR)
  add_compile_options(-Werror)
endif()

option(CELLAR_PREFER_MOLD "Link with mold, which is faster, if it is installed" OFF)
if(CELLAR_PREFER_MOLD)
  find_program(CELLAR_MOLD mold)
  if(CELLAR_MOLD)
    add_link_options(-fuse-ld=mold)
  endif()
endif()

if(CELLAR_SANITIZE)
  add_compile_options(-fsanitize=${CELLAR_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${CELLAR_SANITIZE})
endif()

if(CELLAR_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    message(FATAL_ERROR "CELLAR_FUZZ needs clang: use the preset fuzz")
  endif()
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()
