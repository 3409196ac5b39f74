# frozen_string_literal: true

# TensorStream's spec_helper starts a coverage report, which nobody reads here.
module SimpleCov
  def self.start = nil
end
