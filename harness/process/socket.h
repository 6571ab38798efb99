// Whole packets, with descriptors attached, between a parent and its child.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/process/descriptor.h"

namespace oomfuzz::process {

constexpr std::size_t most_descriptors = 32;

struct Packet {
  std::string bytes;  // at most 64 KiB
  std::vector<Descriptor> descriptors;
};

std::pair<Descriptor, Descriptor> make_socket_pair();

// False if the other end has gone.
bool send_packet(int socket, std::string_view bytes, const std::vector<int>& descriptors = {});

// Blocks. Empty if the other end has gone.
std::optional<Packet> receive_packet(int socket);

}  // namespace oomfuzz::process
