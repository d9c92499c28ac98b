# cmake -S . -B build && cmake --build build && build/cellar-example
cmake_minimum_required(VERSION 3.22)
project(CellarExample LANGUAGES CXX)

find_package(Cellar 0.1 REQUIRED)

add_executable(cellar-example main.cpp)
target_link_libraries(cellar-example PRIVATE Cellar::cellar)
