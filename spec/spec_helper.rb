# frozen_string_literal: true

require "tensor_stream_rs"

Dir[File.join(__dir__, "support", "*.rb")].each { |file| require file }

RSpec.configure do |config|
  config.disable_monkey_patching!
  config.order = :random
  config.fail_if_no_examples = true
  config.before { TensorStream::Graph.create_default }
end
