# frozen_string_literal: true

# Loads the adapter over a stand-in for the gem.
$LOAD_PATH.unshift(File.join(__dir__, "stand_in"))
require "tensor_stream_rs/informers"
