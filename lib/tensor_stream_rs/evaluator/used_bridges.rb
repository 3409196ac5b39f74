# frozen_string_literal: true

require "weakref"

module TensorStreamRs
  # The bridges that a session has run on, so that closing it can free their plans. They are held weakly, since a
  # session must not keep a graph alive.
  # @api private
  class UsedBridges
    def initialize
      @references = Set.new.compare_by_identity
      @prune_above = 16
    end

    def add(bridge)
      is_new = @references.add?(bridge.weak_reference)
      prune if is_new && @references.size > @prune_above
    end

    # @return [Array<Bridge>] those that have not been garbage collected
    def alive
      @references.to_a.filter_map do |reference|
        reference.__getobj__
      rescue WeakRef::RefError
        nil
      end
    end

    private

    # Drops dead references. Waiting until the set has doubled keeps the cost of {#add} constant on average.
    def prune
      live_references = @references.to_a.select(&:weakref_alive?)
      @references = Set.new.compare_by_identity.merge(live_references)
      @prune_above = 2 * @references.size
    end
  end
end
