# frozen_string_literal: true

# An example or group tagged `numerics: :tensorflow` runs under that setting.
RSpec.configure do |config|
  config.around(:each, :numerics) do |example|
    before = TensorStreamRs.numerics
    TensorStreamRs.numerics = example.metadata[:numerics]
    example.run
  ensure
    TensorStreamRs.numerics = before
  end
end
