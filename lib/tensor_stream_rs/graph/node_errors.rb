# frozen_string_literal: true

module TensorStreamRs
  # Exceptions that name a node and the line that built it.
  # @api private
  module NodeErrors
    def self.about(node, kind, message) = Errors.build(kind, locate(node, message), node)

    def self.locate(node, message)
      line = node.user_line
      "#{node.operation} \"#{node.name}\": #{message}#{", built at #{line}" if line}"
    end
  end
end
