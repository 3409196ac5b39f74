# frozen_string_literal: true

module TensorStreamRs
  # How variables and their scopes get their names, and which names TensorStream and version 0.1.0 gave them.
  # @api private
  module Naming
    # Scopes that were opened in one `scope` with one default `name`, and so are numbered "name", "name_1" and so on.
    Series = Struct.new(:scope, :name)

    # Joins the parts of a name with slashes, leaving out those that are nil or empty.
    def self.join(*parts)
      parts.map(&:to_s).reject(&:empty?).join("/")
    end

    # As {.join}, for the name of each new node, so it makes no Arrays.
    def self.in_scope(scope, name)
      return name.to_s.dup if scope.nil? || scope.empty?

      name.empty? ? scope : "#{scope}/#{name}"
    end

    # "name" for 0, then "name_1" and so on.
    def self.numbered(name, number)
      number.zero? ? name : "#{name}_#{number}"
    end
  end
end
