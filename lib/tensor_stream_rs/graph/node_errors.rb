# frozen_string_literal: true

module TensorStreamRs
  # Builds exceptions that name a node and the line that built it.
  # @api private
  module NodeErrors
    # @param kind [Symbol] as for {Errors.build}
    def self.about(node, kind, message)
      Errors.build(kind, locate(node, message), node)
    end

    # @return [String] such as `add "add_1": the message, built at model.rb:7`
    def self.locate(node, message)
      text = "#{node.operation} \"#{node.name}\": #{message}"
      line = node.user_line
      line ? "#{text}, built at #{line}" : text
    end
  end
end
