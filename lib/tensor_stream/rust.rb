# frozen_string_literal: true

require "tensor_stream_rs"
