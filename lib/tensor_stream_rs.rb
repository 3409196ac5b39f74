# frozen_string_literal: true

require_relative "tensor_stream_rs/version"
require_relative "tensor_stream_rs/host"
require_relative "tensor_stream_rs/errors"
require_relative "tensor_stream_rs/extension"
require_relative "tensor_stream_rs/settings"
require_relative "tensor_stream_rs/departures"
require_relative "tensor_stream_rs/gradients"
require_relative "tensor_stream_rs/ops"
