# Finds headers of PyTorch's own CUDA major version (struct layouts differ between majors), in
# NVIDIA's wheels or in a toolkit, and the CUDA runtime that PyTorch loads.

string(REGEX MATCH "^[0-9]+" cuda_major ${torch_cuda})
set(cuda_roots ${torch_cuda_wheel} ${CUDAToolkit_ROOT} $ENV{CUDA_HOME}
               ${torch_prefix}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux
               /usr/local/cuda-${cuda_major} /usr/local/cuda /usr)

foreach(root ${cuda_roots})
  if(NOT cuda_include AND EXISTS ${root}/include/crt/host_defines.h
     AND EXISTS ${root}/include/cuda_runtime_api.h)
    file(STRINGS ${root}/include/cuda_runtime_api.h matching
         REGEX "define CUDART_VERSION +${cuda_major}[0-9][0-9][0-9]")
    if(matching)
      set(cuda_include ${root}/include)
    endif()
  endif()
endforeach()
find_library(cuda_runtime libcudart.so.${cuda_major} HINTS ${cuda_roots} PATH_SUFFIXES lib lib64
             NO_CACHE)
if(NOT cuda_include OR NOT cuda_runtime)
  message(FATAL_ERROR
    "PyTorch was built for CUDA ${torch_cuda}, whose headers are missing. Do one of these:\n"
    "  ${Python_EXECUTABLE} -m pip install 'nvidia-cuda-crt==${torch_cuda}.*'   (CUDA 13 and later)\n"
    "  -DCUDAToolkit_ROOT=/path/to/cuda-${cuda_major}\n"
    "  -DOOMFUZZ_CUDA=OFF   (builds the cpu device alone)")
endif()

cmake_path(GET cuda_runtime PARENT_PATH cuda_folder)

add_library(oomfuzz::cuda_headers INTERFACE IMPORTED)
target_include_directories(oomfuzz::cuda_headers INTERFACE ${cuda_include})

add_library(oomfuzz::torch_cuda INTERFACE IMPORTED)
target_link_libraries(oomfuzz::torch_cuda INTERFACE oomfuzz::torch oomfuzz::cuda_headers
                      ${torch_libraries}/lib/libc10_cuda.so ${cuda_runtime})
