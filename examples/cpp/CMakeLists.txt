cmake_minimum_required(VERSION 3.16)
project(reconstruct CXX)

find_package(pulsegate 0.1 REQUIRED)
add_executable(reconstruct reconstruct.cpp)
target_link_libraries(reconstruct pulsegate::pulsegate)
add_executable(reconstruct_static reconstruct.cpp)
target_link_libraries(reconstruct_static pulsegate::static)
